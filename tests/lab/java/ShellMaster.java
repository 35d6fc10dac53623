import java.io.*;
import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * An unmanaged master that runs each line of its input in a container, one after the other, and then ends.
 * Prints "started CONTAINER NODE" and "ended CONTAINER STATUS". Argument: the application's tags, with commas between.
 */
public class ShellMaster {
  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    UnmanagedMaster.submit(conf, "shell", args[0], () -> play(conf));
  }

  static String play(YarnConfiguration conf) throws Exception {
    try (AMRMClient<AMRMClient.ContainerRequest> scheduler = AMRMClient.createAMRMClient();
        NMClient nodes = NMClient.createNMClient()) {
      scheduler.init(conf);
      scheduler.start();
      nodes.init(conf);
      nodes.cleanupRunningContainersOnStop(false);
      nodes.start();
      scheduler.registerApplicationMaster("127.0.0.1", -1, "");
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
      for (String command; (command = input.readLine()) != null; ) run(scheduler, nodes, command);
      scheduler.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
      return "done";
    }
  }

  static void run(AMRMClient<AMRMClient.ContainerRequest> scheduler, NMClient nodes, String command) throws Exception {
    AMRMClient.ContainerRequest ask =
        new AMRMClient.ContainerRequest(Resource.newInstance(512, 1), null, null, Priority.newInstance(1));
    scheduler.addContainerRequest(ask);
    ContainerId running = null;
    while (true) {
      AllocateResponse reply = scheduler.allocate(0.5f);
      for (Container container : reply.getAllocatedContainers()) {
        if (running != null) {
          scheduler.releaseAssignedContainer(container.getId());
          continue;
        }
        running = container.getId();
        scheduler.removeContainerRequest(ask);
        nodes.startContainer(container, ContainerLaunchContext.newInstance(
            Collections.emptyMap(), Collections.emptyMap(), Collections.singletonList(command), null, null, null));
        System.out.println("started " + running + " " + container.getNodeId());
      }
      for (ContainerStatus status : reply.getCompletedContainersStatuses()) {
        if (status.getContainerId().equals(running)) {
          System.out.println("ended " + running + " " + status.getExitStatus());
          return;
        }
      }
      Thread.sleep(100);
    }
  }
}
