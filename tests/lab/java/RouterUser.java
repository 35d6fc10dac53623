import java.util.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.federation.policies.dao.WeightedPolicyInfo;
import org.apache.hadoop.yarn.server.federation.policies.manager.*;
import org.apache.hadoop.yarn.server.federation.store.records.*;
import org.apache.hadoop.yarn.server.federation.utils.FederationStateStoreFacade;

/**
 * Gives a Router over the clusters east and west one policy of each kind, through Hadoop's own classes, and the home of a
 * reservation. Then it submits a job to each named queue through the Router, and prints its id.
 * Arguments: the Router's RPC address, and the queues. The class path must hold the Router's config.
 */
public class RouterUser {
  public static void main(String[] args) throws Exception {
    var store = FederationStateStoreFacade.getInstance(new YarnConfiguration());
    var priority = new PriorityBroadcastPolicyManager();
    priority.setWeightedPolicyInfo(weights(Map.of("east", 0.25f, "west", 0.75f)));
    var pinned = new WeightedHomePolicyManager();
    pinned.setWeightedPolicyInfo(weights(Map.of("east", 1f)));
    var locality = new WeightedLocalityPolicyManager();
    locality.setWeightedPolicyInfo(weights(Map.of("east", 0.7f, "west", 0.3f)));
    Map<String, FederationPolicyManager> policies = Map.of(
        "default", priority,
        "root.prod.etl", pinned,
        "root.prod.bi", locality,
        "root.plan", new HashBroadcastPolicyManager(),
        "locked", new RejectAllPolicyManager(),
        "*", new UniformBroadcastPolicyManager());
    for (var policy : policies.entrySet()) {
      policy.getValue().setQueue(policy.getKey());
      store.setPolicyConfiguration(policy.getValue().serializeConf());
    }
    store.addReservationHomeSubCluster(
        ReservationHomeSubCluster.newInstance(ReservationId.newInstance(1700000000000L, 7), SubClusterId.newInstance("west")));

    var conf = new YarnConfiguration();
    conf.setBoolean(YarnConfiguration.FEDERATION_ENABLED, false);
    conf.set(YarnConfiguration.RM_ADDRESS, args[0]);
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(conf);
      client.start();
      for (String queue : Arrays.copyOfRange(args, 1, args.length)) {
        ApplicationSubmissionContext context = client.createApplication().getApplicationSubmissionContext();
        context.setApplicationName("through-the-router");
        context.setQueue(queue);
        context.setResource(Resource.newInstance(512, 1));
        context.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(), null, null, null));
        System.out.println(client.submitApplication(context));
      }
    }
    System.exit(0);
  }

  static WeightedPolicyInfo weights(Map<String, Float> byName) {
    Map<SubClusterIdInfo, Float> weights = new HashMap<>();
    byName.forEach((name, weight) -> weights.put(new SubClusterIdInfo(name), weight));
    var info = new WeightedPolicyInfo();
    info.setRouterPolicyWeights(weights);
    info.setAMRMPolicyWeights(weights);
    info.setHeadroomAlpha(1f);
    return info;
  }
}
