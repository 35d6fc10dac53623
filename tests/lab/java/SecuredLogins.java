import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/**
 * Logs in to two replicas in every way, rightly and wrongly. Prints JSON: what came of each case.
 * Arguments: the two RPC addresses, and the folder of the keytabs.
 */
public class SecuredLogins {
  interface Action<T> {
    T on(ApplicationClientProtocol client) throws Exception;
  }

  static final Map<String, String> outcomes = new LinkedHashMap<>();
  static String first;
  static String second;
  static String protection = "authentication";

  public static void main(String[] args) throws Exception {
    first = args[0];
    second = args[1];
    var alice = UserGroupInformation.loginUserFromKeytabAndReturnUGI("alice", args[2] + "/alice.keytab");
    var bob = UserGroupInformation.loginUserFromKeytabAndReturnUGI("bob", args[2] + "/bob.keytab");
    var admin = UserGroupInformation.loginUserFromKeytabAndReturnUGI("admin", args[2] + "/admin.keytab");
    var hue = UserGroupInformation.loginUserFromKeytabAndReturnUGI("hue/localhost", args[2] + "/hue.keytab");
    var hueForBob = UserGroupInformation.createProxyUser("bob", hue);

    note("a proxy for a listed user", hueForBob, SecuredLogins::owner);
    note("a proxy for an unlisted user", UserGroupInformation.createProxyUser("admin", hue), SecuredLogins::owner);
    note("a caller that is no proxy", UserGroupInformation.createProxyUser("bob", alice), SecuredLogins::owner);
    note("a token that a proxy got", holderOf(call(first, hueForBob, SecuredLogins::get)), SecuredLogins::owner);

    Token token = call(first, alice, SecuredLogins::get);
    for (String level : List.of("privacy", "integrity", "authentication")) {
      protection = level;
      note("a token at " + level, holderOf(token), SecuredLogins::owner);
    }
    var forged = Token.newInstance(bytes(token.getIdentifier()), token.getKind(), new byte[32], "");
    note("a forged token", holderOf(forged), SecuredLogins::owner);
    note("a token gets a token", holderOf(token), SecuredLogins::get);
    note("a token renews itself", holderOf(token), client -> renew(client, token));
    note("a token cancels itself", holderOf(token), client -> cancel(client, token));
    note("the renewer renews", admin, client -> renew(client, token));
    note("the renewer renews a forged token", admin, client -> renew(client, forged));
    note("a stranger renews", bob, client -> renew(client, token));
    note("a stranger cancels", bob, client -> cancel(client, token));
    outcomes.put("the owner cancels", call(first, alice, client -> cancel(client, token)));
    note("a cancelled token", holderOf(token), SecuredLogins::owner);
    System.out.println(new ObjectMapper().writeValueAsString(outcomes));
  }

  static <T> T call(String address, UserGroupInformation user, Action<T> action) throws Exception {
    var conf = new YarnConfiguration();
    conf.set("hadoop.rpc.protection", protection);
    return user.doAs((PrivilegedExceptionAction<T>) () -> action.on((ApplicationClientProtocol)
        YarnRPC.create(conf).getProxy(ApplicationClientProtocol.class, NetUtils.createSocketAddr(address), conf)));
  }

  /** Calls the replica that issued no token. */
  static void note(String label, UserGroupInformation user, Action<?> action) {
    try {
      outcomes.put(label, call(second, user, action).toString());
    } catch (Exception thrown) {
      Throwable cause = thrown.getMessage() == null ? thrown.getCause() : thrown;
      outcomes.put(label, "throws " + cause);
    }
  }

  /** A user with no ticket, and a name that must not count. */
  static UserGroupInformation holderOf(Token token) {
    var holder = UserGroupInformation.createRemoteUser("admin");
    holder.addToken(ConverterUtils.convertFromYarn(token, NetUtils.createSocketAddr(second)));
    return holder;
  }

  /** Whom the RM takes for the owner of a new job. Its large name spans several wrapped frames. */
  static String owner(ApplicationClientProtocol client) throws Exception {
    var id = client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    var launch = ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(), Map.of(), null, Map.of());
    client.submitApplication(SubmitApplicationRequest.newInstance(ApplicationSubmissionContext.newInstance(
        id, "n".repeat(70_000), "default", Priority.newInstance(0), launch, true, true, 1, null)));
    String user = client.getApplicationReport(GetApplicationReportRequest.newInstance(id)).getApplicationReport().getUser();
    client.forceKillApplication(KillApplicationRequest.newInstance(id));
    return user;
  }

  static Token get(ApplicationClientProtocol client) throws Exception {
    return client.getDelegationToken(GetDelegationTokenRequest.newInstance("admin@LAB.TEST")).getRMDelegationToken();
  }

  static String renew(ApplicationClientProtocol client, Token token) throws Exception {
    var request = Records.newRecord(RenewDelegationTokenRequest.class);
    request.setDelegationToken(token);
    long left = client.renewDelegationToken(request).getNextExpirationTime() - System.currentTimeMillis();
    return Math.round(left / 3_600_000.0) + " hours";
  }

  static String cancel(ApplicationClientProtocol client, Token token) throws Exception {
    client.cancelDelegationToken(CancelDelegationTokenRequest.newInstance(token));
    return "done";
  }

  static byte[] bytes(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }
}
