import com.fasterxml.jackson.databind.ObjectMapper;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.util.Times;

/**
 * Calls every method as the logged-in user, at an RM and at a gateway, while alice keeps reading the
 * same at the gateway. Prints JSON: the user's answers at each, and alice's last ones.
 * Arguments: the two addresses, alice's keytab, an application of hers, and "nodeless" or "working".
 */
public class SecuredRights {
  public static void main(String[] args) throws Exception {
    var hers = ApplicationId.fromString(args[3]);
    List<EveryCall> sides = List.of(new EveryCall(args[0]), new EveryCall(args[1]));
    var alice = UserGroupInformation.loginUserFromKeytabAndReturnUGI("alice", args[2]);
    EveryCall herSide = alice.doAs((PrivilegedExceptionAction<EveryCall>) () -> new EveryCall(args[1]));
    read(herSide, hers);
    var done = new AtomicBoolean();
    var herCalls = CompletableFuture.runAsync(() -> {
      try {
        while (!done.get()) read(herSide, hers);
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
    for (EveryCall side : sides) read(side, hers);
    for (EveryCall side : sides) {
      meddle(side, hers);
      // On a real node, those jobs would end at a moment that differs between the sides.
      if (args[4].equals("nodeless")) side.writeApplications(hers);
      side.writeReservations();
      side.useTokens();
    }
    done.set(true);
    herCalls.join();
    var answers = List.of(sides.get(0).answers, sides.get(1).answers, herSide.answers);
    System.out.println(new ObjectMapper().writeValueAsString(answers));
  }

  static void read(EveryCall side, ApplicationId app) throws Exception {
    side.readCluster();
    side.readApplication("hers", app);
  }

  static void meddle(EveryCall side, ApplicationId app) throws Exception {
    var lifetime = Map.of(ApplicationTimeoutType.LIFETIME, Times.formatISO8601(EveryCall.TOMORROW));
    side.call("hers", MoveApplicationAcrossQueuesRequest.newInstance(app, "bi"));
    side.call("hers", UpdateApplicationPriorityRequest.newInstance(app, Priority.newInstance(3)));
    side.call("hers", UpdateApplicationTimeoutsRequest.newInstance(app, lifetime));
    side.call("hers", SignalContainerRequest.newInstance(EveryCall.container(app, 1), SignalContainerCommand.FORCEFUL_SHUTDOWN));
    side.call("hers", FailApplicationAttemptRequest.newInstance(ApplicationAttemptId.newInstance(app, 1)));
    side.call("hers", KillApplicationRequest.newInstance(app));
    var id = ((GetNewApplicationResponse) side.call("", GetNewApplicationRequest.newInstance())).getApplicationId();
    var launch = ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(), Map.of(), null, Map.of());
    side.call("to her queue", SubmitApplicationRequest.newInstance(ApplicationSubmissionContext.newInstance(
        id, "locked-out", "locked", Priority.newInstance(0), launch, true, true, 1, null)));
  }
}
