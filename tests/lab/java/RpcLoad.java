import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;

/**
 * Repeats one call from several clients, once for each line of input, and prints the number of calls.
 * A line has: address, call, seconds, and a user for each client. The call is an application's id,
 * metrics=NODES or running=APPLICATIONS, with the count that each answer must have.
 */
public class RpcLoad {
  public static void main(String[] args) throws Exception {
    var conf = new YarnConfiguration();
    ExecutorService threads = Executors.newCachedThreadPool();
    try (var input = new Scanner(System.in)) {
      while (input.hasNextLine()) {
        String[] words = input.nextLine().split(" ");
        long end = System.nanoTime() + (long) (Double.parseDouble(words[2]) * 1e9);
        List<Callable<Integer>> clients = new ArrayList<>();
        // As in a job server, the threads of one user share a connection.
        Map<String, UserGroupInformation> users = new HashMap<>();
        for (String name : Arrays.copyOfRange(words, 3, words.length)) {
          var user = users.computeIfAbsent(name, UserGroupInformation::createRemoteUser);
          clients.add(() -> user
              .doAs((PrivilegedExceptionAction<Integer>) () -> poll(conf, words[0], words[1], end)));
        }
        int total = 0;
        for (Future<Integer> count : threads.invokeAll(clients)) total += count.get();
        System.out.println(total);
      }
    } finally {
      threads.shutdownNow();
    }
  }

  static int poll(YarnConfiguration conf, String address, String call, long end) throws Exception {
    var client = (ApplicationClientProtocol) YarnRPC.create(conf)
        .getProxy(ApplicationClientProtocol.class, NetUtils.createSocketAddr(address), conf);
    int count = 0;
    do {
      if (!answersRightly(client, call)) throw new IllegalStateException(address + " answered " + call + " wrongly");
      count++;
    } while (System.nanoTime() < end);
    RPC.stopProxy(client);
    return count;
  }

  static boolean answersRightly(ApplicationClientProtocol client, String call) throws Exception {
    String[] parts = call.split("=");
    return switch (parts[0]) {
      case "metrics" -> Integer.parseInt(parts[1])
          == client.getClusterMetrics(GetClusterMetricsRequest.newInstance()).getClusterMetrics().getNumNodeManagers();
      case "running" -> Integer.parseInt(parts[1]) == client
          .getApplications(GetApplicationsRequest.newInstance(EnumSet.of(YarnApplicationState.RUNNING)))
          .getApplicationList().size();
      default -> client.getApplicationReport(GetApplicationReportRequest.newInstance(ApplicationId.fromString(call)))
          .getApplicationReport().getApplicationId().toString().equals(call);
    };
  }
}
