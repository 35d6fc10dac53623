import java.security.PrivilegedExceptionAction;
import java.util.Base64;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.impl.pb.GetApplicationsResponsePBImpl;

/**
 * Lists all applications as several users with Kerberos. Prints a line for each user and address: the
 * two, and the reply's bytes in Base64. Arguments: the addresses with commas, and then USER=KEYTAB.
 */
public class ListAs {
  public static void main(String[] args) throws Exception {
    for (int index = 1; index < args.length; index++) {
      String[] login = args[index].split("=", 2);
      var user = UserGroupInformation.loginUserFromKeytabAndReturnUGI(login[0], login[1]);
      for (String address : args[0].split(",")) {
        var side = user.doAs((PrivilegedExceptionAction<EveryCall>) () -> new EveryCall(address));
        var reply = (GetApplicationsResponsePBImpl) side.call("", GetApplicationsRequest.newInstance());
        String bytes = Base64.getEncoder().encodeToString(reply.getProto().toByteArray());
        System.out.println(login[0] + " " + address + " " + bytes);
      }
    }
  }
}
