import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.FileReader;
import java.util.Properties;

/** Reads as many changes as the second argument says, turns them into records, and drops them. */
public class DrainWithDebezium {
  static long left;

  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    settings.load(new FileReader(arguments[0]));
    left = Long.parseLong(arguments[1]);
    DebeziumEngine.create(Connect.class)
        .using(settings)
        .using((succeeded, message, error) -> {
          System.err.println(message);
          Runtime.getRuntime().halt(1);
        })
        .notifying((records, committer) -> {
          left -= records.size();
          if (left <= 0) {
            Runtime.getRuntime().halt(0);
          }
        })
        .build()
        .run();
  }
}
