import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Asks Hadoop's own Capacity Scheduler what it makes of queue configurations. It opens no port.
 *
 * <p>Each line of input is JSON with "properties" and "cluster" (partition to resources). Each
 * line of output has "refused", or "queues" and "warnings" as `heddle plan --json` prints them.
 * No capacity-scheduler.xml may be on the class path: it would join every case.
 */
public final class CapacityOracle {
  private CapacityOracle() {}

  public static void main(String[] arguments) {
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
    // Lets later cases reuse the names of metrics.
    DefaultMetricsSystem.setMiniClusterMode(true);
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
        .lines()
        .map(line -> answer(JsonParser.parseString(line).getAsJsonObject()))
        .forEach(System.out::println);
    System.exit(0);
  }

  private static JsonObject answer(JsonObject question) {
    JsonObject cluster = question.getAsJsonObject("cluster");
    YarnConfiguration conf = configure(question.getAsJsonObject("properties"), cluster);
    var scheduler = new CapacityScheduler();
    RMContextImpl context = surround(scheduler, conf);
    var answer = new JsonObject();
    try {
      scheduler.init(conf);
      join(scheduler, context, cluster);
    } catch (RuntimeException | IOException error) {
      Throwable cause = error;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      answer.addProperty("refused", cause.toString());
      return answer;
    }
    var queues = new JsonObject();
    describe(scheduler.getRootQueue(), cluster.keySet(), queues);
    answer.add("queues", queues);
    answer.add("warnings", warnings(scheduler));
    scheduler.stop();
    return answer;
  }

  /** Builds one case's configuration, and resets what Hadoop keeps in static fields. */
  private static YarnConfiguration configure(JsonObject properties, JsonObject cluster) {
    var conf = new YarnConfiguration(new Configuration(false));
    conf.setBoolean(YarnConfiguration.NODE_LABELS_ENABLED, true);
    properties.entrySet().forEach(it -> conf.set(it.getKey(), it.getValue().getAsString()));
    Set<String> types = new TreeSet<>();
    cluster.entrySet().forEach(it -> types.addAll(it.getValue().getAsJsonObject().keySet()));
    types.removeAll(Set.of("memory-mb", "vcores"));
    if (!types.isEmpty()) {
      conf.set(YarnConfiguration.RESOURCE_TYPES, String.join(",", types));
    }
    ResourceUtils.resetResourceTypes(conf);
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    return conf;
  }

  /** Gives the scheduler the few parts of a ResourceManager that it needs. */
  private static RMContextImpl surround(CapacityScheduler scheduler, YarnConfiguration conf) {
    var context =
        new RMContextImpl(
            new AsyncDispatcher(), null, null, null, null, null, null, null, null, scheduler);
    var labels = new RMNodeLabelsManager();
    labels.init(conf);
    context.setYarnConfiguration(conf);
    context.setQueuePlacementManager(new PlacementManager());
    context.setNodeLabelManager(labels);
    scheduler.setConf(conf);
    scheduler.setRMContext(context);
    return context;
  }

  /** Each partition that has memory joins as one node. */
  private static void join(CapacityScheduler scheduler, RMContextImpl context, JsonObject cluster)
      throws IOException {
    int count = 0;
    for (String partition : cluster.keySet()) {
      NodeId id = NodeId.newInstance("127.0.1." + ++count, 1);
      if (!partition.isEmpty()) {
        RMNodeLabelsManager labels = context.getNodeLabelManager();
        labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(partition)));
        labels.replaceLabelsOnNode(Map.of(id, Set.of(partition)));
      }
      Resource size = Resource.newInstance(0, 0);
      for (var amount : cluster.getAsJsonObject(partition).entrySet()) {
        size.setResourceValue(amount.getKey(), amount.getValue().getAsLong());
      }
      if (size.getMemorySize() > 0) {
        var rack = new NodeBase(id.getHost(), "/default-rack");
        var node = new RMNodeImpl(id, context, id.getHost(), 1, 2, rack, size, "");
        scheduler.handle(new NodeAddedSchedulerEvent(node));
      }
    }
  }

  private static void describe(CSQueue queue, Set<String> partitions, JsonObject queues) {
    var byPartition = new JsonObject();
    for (String partition : partitions) {
      var bounds = new JsonObject();
      bounds.add("min", amounts(queue.getEffectiveCapacity(partition)));
      bounds.add("max", amounts(queue.getEffectiveMaxCapacity(partition)));
      byPartition.add(partition, bounds);
    }
    queues.add(queue.getQueuePath(), byPartition);
    if (queue.getChildQueues() != null) {
      queue.getChildQueues().forEach(child -> describe(child, partitions, queues));
    }
  }

  private static JsonObject amounts(Resource resource) {
    var amounts = new JsonObject();
    for (ResourceInformation type : resource.getResources()) {
      amounts.addProperty(type.getName(), type.getValue());
    }
    return amounts;
  }

  /** A ResourceManager drops its warnings, so this repeats the calculation to collect them. */
  private static JsonArray warnings(CapacityScheduler scheduler) {
    var warnings = new JsonArray();
    if (!scheduler.getConfiguration().isLegacyQueueMode()) {
      scheduler
          .getCapacitySchedulerQueueManager()
          .getQueueCapacityHandler()
          .updateChildren(scheduler.getClusterResource(), scheduler.getRootQueue())
          .getUpdateWarnings()
          .stream()
          .map(warning -> warning.getWarningType() + " " + warning.getQueue())
          .distinct()
          .sorted()
          .forEach(warnings::add);
    }
    return warnings;
  }
}
