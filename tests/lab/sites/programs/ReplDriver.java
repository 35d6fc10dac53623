package org.apache.livy.repl;

import io.netty.channel.ChannelHandlerContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.livy.rsc.RSCConf;
import org.apache.livy.rsc.ReplJobResults;
import org.apache.livy.rsc.driver.RSCDriver;
import org.apache.livy.rsc.driver.SparkEntries;
import org.apache.livy.rsc.driver.Statement;
import org.apache.livy.rsc.driver.StatementState;
import org.apache.spark.SparkConf;

/**
 * Stands in for Livy's interpreters, which are not published to Maven. The rest of the driver is
 * Livy's own. A statement names a file, and its output is the count of each word in it.
 */
public final class ReplDriver extends RSCDriver {
  private final List<Statement> statements = new ArrayList<>();
  private volatile SparkEntries spark;

  public ReplDriver(SparkConf conf, RSCConf livyConf) throws Exception {
    super(conf, livyConf);
  }

  @Override
  protected SparkEntries initializeSparkEntries() throws Exception {
    spark = super.initializeSparkEntries();
    broadcast(new ReplState("idle"));
    return spark;
  }

  public int handle(ChannelHandlerContext channel, ReplJobRequest request) {
    StringBuilder text = new StringBuilder();
    spark
        .sc()
        .textFile(request.code, 1)
        .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
        .countByValue()
        .forEach((word, count) -> text.append(word + " " + count + "\\n"));
    String output = "{\"status\": \"ok\", \"data\": {\"text/plain\": \"" + text + "\"}}";
    int id = statements.size();
    statements.add(new Statement(id, request.code, StatementState.Available, output));
    return id;
  }

  public ReplJobResults handle(ChannelHandlerContext channel, GetReplJobResults request) {
    List<Statement> found =
        request.allResults ? statements : statements.subList(request.from, request.from + 1);
    return new ReplJobResults(found.toArray(new Statement[0]));
  }
}
