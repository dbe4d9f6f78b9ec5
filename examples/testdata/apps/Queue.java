import java.sql.*;

// A job queue on pgjdbc, which sends BEGIN together with the first statement.
// With "stale" the snapshot can be older than the lock. With "delete" it is right.
public class Queue {
    public static void main(String[] args) throws SQLException {
        var env = System.getenv();
        var url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/" + env.get("PGDATABASE");
        try (var connection = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
            connection.setAutoCommit(false);
            var job = connection.prepareStatement(
                "SELECT id FROM jobs WHERE NOT EXISTS (SELECT FROM done) LIMIT 1 FOR UPDATE SKIP LOCKED").executeQuery();
            if (job.next()) {
                var batch = connection.createStatement();
                batch.addBatch("INSERT INTO done VALUES (" + job.getInt(1) + ")");
                if (args[0].equals("delete")) batch.addBatch("DELETE FROM jobs");
                batch.executeBatch();
            }
            connection.commit();
        }
    }
}
