import java.io.File;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;

/** Prints the RM tokens in a container's token file as REST takes them, in the order of their aliases. */
public class HeldTokens {
  public static void main(String[] args) throws Exception {
    var held = Credentials.readTokenStorageFile(new File(args[0]), new Configuration());
    for (var token : new TreeMap<>(held.getTokenMap()).values()) {
      if (token.getKind().toString().equals("RM_DELEGATION_TOKEN")) System.out.println(token.encodeToUrlString());
    }
  }
}
