import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The smallest Flink job that needs a TaskManager. */
public class CountToThree {
  public static void main(String[] args) throws Exception {
    var environment = StreamExecutionEnvironment.getExecutionEnvironment();
    environment.fromSequence(1, 3).print();
    environment.execute();
  }
}
