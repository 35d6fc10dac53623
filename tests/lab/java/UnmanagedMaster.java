import java.security.PrivilegedExceptionAction;
import java.util.*;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Submits an unmanaged application and is its master: registers, gets one container and ends.
 * Prints the application's id and the container's node. Arguments: the application's name, and its tags with commas between.
 */
public class UnmanagedMaster {
  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    submit(conf, args[0], args[1], () -> playMaster(conf));
  }

  /** Runs `play` as the master of a new application, then prints the id and what it returns. */
  static void submit(YarnConfiguration conf, String name, String tags, PrivilegedExceptionAction<?> play) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(conf);
      client.start();
      ApplicationSubmissionContext context = client.createApplication().getApplicationSubmissionContext();
      context.setApplicationName(name);
      context.setApplicationTags(new HashSet<>(Arrays.asList(tags.split(","))));
      context.setQueue("default");
      context.setUnmanagedAM(true);
      context.setAMContainerSpec(ContainerLaunchContext.newInstance(
          Collections.emptyMap(), Collections.emptyMap(), Collections.emptyList(), null, null, null));
      ApplicationId id = client.submitApplication(context);
      while (client.getAMRMToken(id) == null) Thread.sleep(100);

      UserGroupInformation master = UserGroupInformation.createRemoteUser(id.toString());
      master.addToken(client.getAMRMToken(id));
      System.out.println(id + " " + master.doAs(play));
    }
  }

  static NodeId playMaster(YarnConfiguration conf) throws Exception {
    try (AMRMClient<AMRMClient.ContainerRequest> scheduler = AMRMClient.createAMRMClient()) {
      scheduler.init(conf);
      scheduler.start();
      scheduler.registerApplicationMaster("127.0.0.1", -1, "");
      scheduler.addContainerRequest(
          new AMRMClient.ContainerRequest(Resource.newInstance(512, 1), null, null, Priority.newInstance(1)));
      while (true) {
        for (Container container : scheduler.allocate(0.5f).getAllocatedContainers()) {
          scheduler.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
          return container.getNodeId();
        }
        Thread.sleep(100);
      }
    }
  }
}
