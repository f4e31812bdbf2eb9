// A database on the benchmark's own Postgres, which starts when it is first needed.

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

record Database(String name) {
    static final Daemon SERVER = new Daemon("postgres");
    private static final Database MAINTENANCE = new Database("postgres");

    static Database empty(String name) throws Exception {
        return new Database("template0").copy(name);
    }

    static List<Database> all() throws Exception {
        start();
        return MAINTENANCE.sql("SELECT datname FROM pg_database").lines().map(Database::new).toList();
    }

    /** Replaces any database of that name. Copying files leaves no writes to disturb what follows. */
    Database copy(String copy) throws Exception {
        start();
        new Database(copy).drop();
        String strategy = name.equals("template0") ? "" : " STRATEGY FILE_COPY";
        MAINTENANCE.sql("CREATE DATABASE " + copy + " TEMPLATE " + name + strategy);
        return new Database(copy);
    }

    void renameTo(Database other) throws Exception {
        MAINTENANCE.sql("ALTER DATABASE " + name + " RENAME TO " + other.name);
    }

    void drop() throws Exception {
        MAINTENANCE.sql("SET client_min_messages = warning", "DROP DATABASE IF EXISTS " + name + " WITH (FORCE)");
    }

    String url() throws IOException {
        return "postgres://postgres@127.0.0.1:" + Files.readString(portFile()) + "/" + name + "?sslmode=disable";
    }

    /** Runs each statement in a transaction of its own, and returns the rows as lines. */
    String sql(String... statements) throws Exception {
        Command command = psql();
        for (String statement : statements) {
            command = command.with("--command", statement);
        }
        return command.run().output().strip();
    }

    long count(String from) throws Exception {
        return Long.parseLong(sql("SELECT count(*) FROM " + from));
    }

    Command psql() throws IOException {
        return Command.of(System.getProperty("bench.postgres") + "/psql", url(),
                "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1");
    }

    private static Path portFile() throws IOException {
        return Host.file("postgres/port");
    }

    private static void start() throws Exception {
        if (SERVER.isRunning()) {
            return;
        }
        String port = String.valueOf(Host.freePort());
        Files.writeString(portFile(), port);
        SERVER.start(Command.of(Host.ROOT.resolve("bench/run-postgres"), Host.file("postgres/data"), port));
        SERVER.awaitLine("ready to accept connections");
    }
}
