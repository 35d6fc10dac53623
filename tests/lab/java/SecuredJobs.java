import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterMetricsRequest;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ConverterUtils;

/**
 * Submits one job with a tag, and prints its id. The arguments are one of:
 *
 * <ul>
 *   <li>small TAG: it only sleeps.
 *   <li>large TAG: its request and its report are larger than a SASL buffer.
 *   <li>parent TAG SERVICE COMMAND: it runs the command, with a new delegation token for the service.
 *   <li>child TAG RM FILE: it gets the tokens of this container, which then calls the RM and writes the file.
 * </ul>
 */
public class SecuredJobs {
  public static void main(String[] args) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(new YarnConfiguration());
      client.start();
      var job = client.createApplication().getApplicationSubmissionContext();
      var credentials = new Credentials();
      String command = "sleep 900";
      job.setApplicationName(args[0]);
      switch (args[0]) {
        case "small" -> {}
        case "large" -> job.setApplicationName("n".repeat(200_000));
        case "parent" -> {
          var service = new Text(args[2]);
          credentials.addToken(service, ConverterUtils.convertFromYarn(client.getRMDelegationToken(new Text("rm")), service));
          command = args[3];
        }
        case "child" -> UserGroupInformation.getCurrentUser().getTokens().stream()
            .filter(token -> token.getKind().toString().equals("RM_DELEGATION_TOKEN"))
            .forEach(token -> credentials.addToken(token.getService(), token));
        default -> throw new IllegalArgumentException(args[0]);
      }
      var file = new DataOutputBuffer();
      credentials.writeTokenStorageToStream(file);
      var tokens = ByteBuffer.wrap(file.getData(), 0, file.getLength());
      job.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(command), Map.of(), tokens, Map.of()));
      job.setApplicationTags(Set.of(args[1]));
      job.setResource(Resource.newInstance(512, 1));
      job.setMaxAppAttempts(1);
      ApplicationId id = client.submitApplication(job);
      if (!client.getApplicationReport(id).getName().equals(job.getApplicationName())) throw new AssertionError("the name changed");
      System.out.println(id);
      if (args[0].equals("child")) {
        var metrics = new EveryCall(args[2]).client.getClusterMetrics(GetClusterMetricsRequest.newInstance());
        Files.writeString(Path.of(args[3]), id + " " + metrics.getClusterMetrics().getNumNodeManagers());
      }
    }
  }
}
