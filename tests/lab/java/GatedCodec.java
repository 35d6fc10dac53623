import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.Decompressor;
import org.apache.hadoop.io.compress.PassthroughCodec;

/**
 * Makes a task of any framework wait before it reads a file. The task leaves a file named after its
 * node and container in the folder lab.gate, and goes on once that folder has the file "open".
 */
public class GatedCodec extends PassthroughCodec {
  @Override
  public CompressionInputStream createInputStream(InputStream in, Decompressor decompressor)
      throws IOException {
    Path gate = Path.of(getConf().get("lab.gate"));
    String reader = System.getenv("NM_HOST") + " " + System.getenv("CONTAINER_ID") + " ";
    Files.createTempFile(gate, reader, ".read");
    while (!Files.exists(gate.resolve("open"))) {
      try {
        Thread.sleep(200);
      } catch (InterruptedException e) {
        throw new InterruptedIOException();
      }
    }
    return super.createInputStream(in, decompressor);
  }
}
