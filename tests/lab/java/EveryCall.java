import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.*;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.Times;

/**
 * Calls every method of ApplicationClientProtocol, rightly and wrongly, at two addresses of one
 * filled cluster. Prints JSON: the protocol's methods, and for each address the answer or the
 * exception class of each call. Arguments: the two addresses.
 */
public class EveryCall {
  static final long HOUR = 3_600_000;
  static final long TOMORROW = System.currentTimeMillis() + 24 * HOUR;
  static final ApplicationId UNKNOWN = ApplicationId.newInstance(1_000_000_000_000L, 1);

  final ApplicationClientProtocol client;
  final Map<String, String> answers = new LinkedHashMap<>();

  EveryCall(String address) {
    var conf = new YarnConfiguration();
    client = (ApplicationClientProtocol) YarnRPC.create(conf)
        .getProxy(ApplicationClientProtocol.class, NetUtils.createSocketAddr(address), conf);
  }

  public static void main(String[] args) throws Exception {
    List<EveryCall> sides = List.of(new EveryCall(args[0]), new EveryCall(args[1]));
    var running = GetApplicationsRequest.newInstance(EnumSet.of(YarnApplicationState.RUNNING));
    ApplicationId app = sides.get(0).client.getApplications(running).getApplicationList().get(0).getApplicationId();
    // Both sides read the same state before either changes it.
    for (EveryCall side : sides) {
      side.readCluster();
      side.readApplication("known", app);
      side.readApplication("unknown", UNKNOWN);
    }
    for (EveryCall side : sides) {
      side.writeApplications(app);
      side.writeReservations();
      side.useTokens();
    }
    var methods = Arrays.stream(ApplicationClientProtocol.class.getMethods()).map(Method::getName).toList();
    var answers = sides.stream().map(side -> side.answers).toList();
    System.out.println(new ObjectMapper().writeValueAsString(Map.of("methods", methods, "answers", answers)));
  }

  /** Calls the one method that takes this kind of request. Returns null if it throws. */
  Object call(String variant, Object request) throws Exception {
    Method method = Arrays.stream(ApplicationClientProtocol.class.getMethods())
        .filter(each -> each.getParameterTypes()[0].isInstance(request)).findAny().orElseThrow();
    String label = (method.getName() + " " + variant).strip();
    try {
      Object response = method.invoke(client, request);
      answers.put(label, response.getClass().getMethod("getProto").invoke(response).toString());
      return response;
    } catch (InvocationTargetException thrown) {
      answers.put(label, "throws " + thrown.getCause().getClass().getName());
      return null;
    }
  }

  void readCluster() throws Exception {
    call("", GetClusterMetricsRequest.newInstance());
    call("", GetClusterNodesRequest.newInstance());
    call("lost", GetClusterNodesRequest.newInstance(EnumSet.of(NodeState.LOST)));
    call("", GetApplicationsRequest.newInstance());
    call("by type", GetApplicationsRequest.newInstance(Set.of("TEZ")));
    call("by all", GetApplicationsRequest.newInstance(ApplicationsRequestScope.ALL, Set.of("bob", "carol"),
        Set.of("etl", "bi"), null, Set.of("team-1", "team-2", "team-4"), null, null, null, null));
    call("root", GetQueueInfoRequest.newInstance("root", false, true, true));
    call("leaf", GetQueueInfoRequest.newInstance("etl", true, false, false));
    call("unknown", GetQueueInfoRequest.newInstance("nope", true, true, true));
    call("", GetQueueUserAclsInfoRequest.newInstance());
    call("", GetClusterNodeLabelsRequest.newInstance());
    call("", GetLabelsToNodesRequest.newInstance());
    call("unknown", GetLabelsToNodesRequest.newInstance(Set.of("nope")));
    call("", GetNodesToLabelsRequest.newInstance());
    call("", GetAllResourceTypeInfoRequest.newInstance());
    call("", GetAllResourceProfilesRequest.newInstance());
    for (String name : List.of("large", "nope")) call(name, GetResourceProfileRequest.newInstance(name));
    call("", GetClusterNodeAttributesRequest.newInstance());
    call("", GetAttributesToNodesRequest.newInstance());
    call("", GetNodesToAttributesRequest.newInstance(Set.of()));
    call("", ReservationListRequest.newInstance("plan", "", -1, -1, true));
    call("not a plan", ReservationListRequest.newInstance("default", "", -1, -1, true));
  }

  void readApplication(String variant, ApplicationId app) throws Exception {
    call(variant, GetApplicationReportRequest.newInstance(app));
    call(variant, GetApplicationAttemptsRequest.newInstance(app));
    for (int number : new int[] {1, 99}) {
      var attempt = ApplicationAttemptId.newInstance(app, number);
      call(variant + " " + number, GetApplicationAttemptReportRequest.newInstance(attempt));
      call(variant + " " + number, GetContainersRequest.newInstance(attempt));
      call(variant + " " + number, GetContainerReportRequest.newInstance(container(app, number)));
    }
  }

  static ContainerId container(ApplicationId app, int number) {
    return ContainerId.newContainerId(ApplicationAttemptId.newInstance(app, 1), number);
  }

  ApplicationId submit(String variant, int memory) throws Exception {
    var app = ((GetNewApplicationResponse) call("", GetNewApplicationRequest.newInstance())).getApplicationId();
    var launch = ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of("true"), Map.of(), null, Map.of());
    var request = SubmitApplicationRequest.newInstance(ApplicationSubmissionContext.newInstance(
        app, "every-call", "default", Priority.newInstance(0), launch, false, true, 1, Resource.newInstance(memory, 1)));
    if (call(variant, request) != null) {
      call(variant + " again", request);
      while (client.getApplicationReport(GetApplicationReportRequest.newInstance(app)).getApplicationReport()
          .getYarnApplicationState() != YarnApplicationState.ACCEPTED) Thread.sleep(50);
    }
    return app;
  }

  void writeApplications(ApplicationId running) throws Exception {
    submit("too large", 999_999);
    ApplicationId own = submit("own", 1024);
    var lifetime = Map.of(ApplicationTimeoutType.LIFETIME, Times.formatISO8601(TOMORROW));
    call("unknown queue", MoveApplicationAcrossQueuesRequest.newInstance(own, "nope"));
    for (ApplicationId app : List.of(own, UNKNOWN)) {
      String variant = app == own ? "own" : "unknown";
      call(variant, MoveApplicationAcrossQueuesRequest.newInstance(app, "bi"));
      call(variant, UpdateApplicationPriorityRequest.newInstance(app, Priority.newInstance(3)));
      call(variant, UpdateApplicationTimeoutsRequest.newInstance(app, lifetime));
      call(variant, SignalContainerRequest.newInstance(
          container(app == own ? running : app, 1), SignalContainerCommand.OUTPUT_THREAD_DUMP));
      call(variant, KillApplicationRequest.newInstance(app));
    }
    while (!client.forceKillApplication(KillApplicationRequest.newInstance(own)).getIsKillCompleted()) Thread.sleep(50);
    call("again", KillApplicationRequest.newInstance(own));
    call("own", FailApplicationAttemptRequest.newInstance(ApplicationAttemptId.newInstance(submit("own", 1024), 1)));
    call("unknown", FailApplicationAttemptRequest.newInstance(ApplicationAttemptId.newInstance(UNKNOWN, 1)));
  }

  static ReservationDefinition hourOf(int containers) {
    var request = ReservationRequest.newInstance(Resource.newInstance(1024, 1), containers, containers, HOUR);
    var requests = ReservationRequests.newInstance(List.of(request), ReservationRequestInterpreter.R_ALL);
    return ReservationDefinition.newInstance(TOMORROW, TOMORROW + 2 * HOUR, requests, "every-call");
  }

  void writeReservations() throws Exception {
    var own = ((GetNewReservationResponse) call("", GetNewReservationRequest.newInstance())).getReservationId();
    var other = client.getNewReservation(GetNewReservationRequest.newInstance()).getReservationId();
    call("too large", ReservationSubmissionRequest.newInstance(hourOf(9999), "plan", other));
    call("own", ReservationSubmissionRequest.newInstance(hourOf(1), "plan", own));
    for (ReservationId id : List.of(own, ReservationId.newInstance(1_000_000_000_000L, 1))) {
      String variant = id == own ? "own" : "unknown";
      call(variant, ReservationUpdateRequest.newInstance(hourOf(2), id));
      call(variant, ReservationDeleteRequest.newInstance(id));
    }
  }

  void useTokens() throws Exception {
    var issued = (GetDelegationTokenResponse) call("", GetDelegationTokenRequest.newInstance("admin"));
    Token token = issued == null ? Token.newInstance(new byte[0], "", new byte[0], "") : issued.getRMDelegationToken();
    var renew = Records.newRecord(RenewDelegationTokenRequest.class);
    renew.setDelegationToken(token);
    call("", renew);
    call("", CancelDelegationTokenRequest.newInstance(token));
  }
}
