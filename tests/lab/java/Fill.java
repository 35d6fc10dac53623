import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.io.DataInputByteBuffer;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.*;
import org.apache.hadoop.yarn.api.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.server.api.*;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;
import org.apache.hadoop.yarn.server.api.records.*;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;

/**
 * Fills a real ResourceManager by playing its nodes and application masters, then exits.
 * Arguments: cluster index, a free port, nodes, running applications, finished applications.
 */
public class Fill {
  static final String[] USERS = {"alice", "bob", "carol"};
  static final String[] QUEUES = {"default", "etl", "bi", "default", "etl"};
  static final String[] TYPES = {"SPARK", "MAPREDUCE", "SPARK", "TEZ"};
  static final YarnConfiguration conf = new YarnConfiguration();
  static final Set<ApplicationId> toFinish = ConcurrentHashMap.newKeySet();
  static final Queue<ContainerStatus> exited = new ConcurrentLinkedQueue<>();
  static final Semaphore inFlight = new Semaphore(64);
  static final AtomicInteger launched = new AtomicInteger();
  static ResourceTracker tracker;
  static String masterHostName;

  static class Node {
    final NodeId id;
    final MasterKey containerKey, nodeKey;
    int responseId;

    Node(String host, int port, long memory, int cores) throws Exception {
      id = NodeId.newInstance(host, port);
      var reply = tracker.registerNodeManager(RegisterNodeManagerRequest.newInstance(id, port,
          Resource.newInstance(memory, cores), "3.4.2", null, null, null, null, null, status(List.of())));
      containerKey = reply.getContainerTokenMasterKey();
      nodeKey = reply.getNMTokenMasterKey();
    }

    NodeStatus status(List<ContainerStatus> containers) {
      var load = ResourceUtilization.newInstance(2048, 4096, 0.5f);
      return NodeStatus.newInstance(id, responseId, containers, List.of(),
          NodeHealthStatus.newInstance(true, "", System.currentTimeMillis()), load, load, null);
    }

    void beat(List<ContainerStatus> containers) throws Exception {
      responseId = tracker.nodeHeartbeat(
          NodeHeartbeatRequest.newInstance(status(containers), containerKey, nodeKey, null)).getResponseId();
    }
  }

  public static void main(String[] args) throws Exception {
    int[] n = Arrays.stream(args).mapToInt(Integer::parseInt).toArray();
    int cluster = n[0], port = n[1], nodeCount = n[2], running = n[3], total = running + n[4];
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
    tracker = ServerRMProxy.createRMProxy(conf, ResourceTracker.class);
    masterHostName = "127.0.1." + (cluster + 1); // no two clusters share a node id
    serveLaunches(port);

    // Every application master lands on this one node: the others join afterwards.
    int size = 12 * (running + 8); // room for every master within its queue's share
    Node masterHost = new Node(masterHostName, port, 1024L * size, size);
    new Thread(() -> submitAll(running, total)).start();
    for (int quiet = 0; quiet < 20; quiet = launched.get() == total && exited.isEmpty() ? quiet + 1 : 0) {
      List<ContainerStatus> batch = new ArrayList<>();
      for (ContainerStatus status; (status = exited.poll()) != null; ) batch.add(status);
      masterHost.beat(batch);
      Thread.sleep(10);
    }
    List<Node> workers = new ArrayList<>();
    for (int i = 0; i < nodeCount - 1; i++) {
      workers.add(new Node("127.%d.%d.%d".formatted(10 + cluster, i / 250, i % 250 + 1), port, 131072, 32));
    }
    for (int round = 0; round < 3; round++) {
      for (Node worker : workers) worker.beat(List.of());
      Thread.sleep(200);
    }
    System.exit(0);
  }

  static void submitAll(int running, int total) {
    try {
      List<ApplicationClientProtocol> clients = new ArrayList<>();
      for (String user : USERS) {
        clients.add(connect(UserGroupInformation.createRemoteUser(user), ApplicationClientProtocol.class));
      }
      for (int i = 0; i < total; i++) {
        inFlight.acquire();
        var client = clients.get(i % USERS.length);
        ApplicationId id = client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
        if (i < total - running) toFinish.add(id);
        var launch = ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of("true"), Map.of(), null,
            Map.of(ApplicationAccessType.VIEW_APP, "*"));
        var context = ApplicationSubmissionContext.newInstance(id, "job-" + i, QUEUES[i % QUEUES.length],
            Priority.newInstance(0), launch, false, true, 1, Resource.newInstance(1024, 1), TYPES[i % TYPES.length]);
        context.setApplicationTags(Set.of("team-" + i % 7, "run-" + id.getClusterTimestamp() + "-" + i));
        client.submitApplication(SubmitApplicationRequest.newInstance(context));
      }
    } catch (Exception error) {
      fail(error);
    }
  }

  /** Answers the ResourceManager's calls to start and stop application masters. */
  static void serveLaunches(int port) {
    ExecutorService masters = Executors.newFixedThreadPool(4);
    Object node = Proxy.newProxyInstance(Fill.class.getClassLoader(), new Class<?>[] {ContainerManagementProtocol.class},
        (proxy, method, arguments) -> {
          if (!method.getName().equals("startContainers")) return StopContainersResponse.newInstance(List.of(), Map.of());
          for (var start : ((StartContainersRequest) arguments[0]).getStartContainerRequests()) {
            masters.execute(() -> playMaster(start));
          }
          return StartContainersResponse.newInstance(Map.of(), List.of(), Map.of());
        });
    YarnRPC.create(conf).getServer(ContainerManagementProtocol.class, node,
        new InetSocketAddress(masterHostName, port), conf, null, 4).start();
  }

  static void playMaster(StartContainerRequest start) {
    try {
      ContainerId container = BuilderUtils.newContainerTokenIdentifier(start.getContainerToken()).getContainerID();
      ApplicationId id = container.getApplicationAttemptId().getApplicationId();
      var master = connect(masterUser(container, start), ApplicationMasterProtocol.class);
      master.registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("127.0.0.1", -1, ""));
      if (toFinish.contains(id)) {
        boolean failed = id.getId() % 10 == 0;
        master.finishApplicationMaster(FinishApplicationMasterRequest.newInstance(
            failed ? FinalApplicationStatus.FAILED : FinalApplicationStatus.SUCCEEDED,
            failed ? "Task failed: \"x\" < 1 & caf\u00e9\n\tat Job.run(Job.java:42)" : "", ""));
        exited.add(ContainerStatus.newInstance(container, ContainerState.COMPLETE, "", 0));
      } else {
        var ask = ResourceRequest.newInstance(Priority.newInstance(1), ResourceRequest.ANY, Resource.newInstance(4096, 1), 4);
        var avoidMasterHost = ResourceBlacklistRequest.newInstance(List.of(masterHostName), List.of());
        master.allocate(AllocateRequest.newInstance(0, 0.25f, List.of(ask), List.of(), avoidMasterHost));
      }
      RPC.stopProxy(master);
      launched.incrementAndGet();
      inFlight.release();
    } catch (Exception error) {
      fail(error);
    }
  }

  static UserGroupInformation masterUser(ContainerId container, StartContainerRequest start) throws Exception {
    var bytes = new DataInputByteBuffer();
    bytes.reset(start.getContainerLaunchContext().getTokens());
    var credentials = new Credentials();
    credentials.readTokenStorageStream(bytes);
    var user = UserGroupInformation.createRemoteUser(container.getApplicationAttemptId().toString());
    user.addCredentials(credentials);
    return user;
  }

  static <T> T connect(UserGroupInformation user, Class<T> protocol) throws Exception {
    return user.doAs((PrivilegedExceptionAction<T>) () -> ClientRMProxy.createRMProxy(conf, protocol));
  }

  static void fail(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
