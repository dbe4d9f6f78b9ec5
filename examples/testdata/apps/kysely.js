// Migrates with Kysely, or with "unlocked" without its advisory lock.
const { Kysely, Migrator, PostgresAdapter, PostgresDialect } = require("kysely");
const { Pool } = require("pg");

if (process.argv[2] === "unlocked") PostgresAdapter.prototype.acquireMigrationLock = async () => {};

const migrations = {
  "1_notes": { up: (db) => db.schema.createTable("notes").addColumn("id", "integer", (c) => c.primaryKey()).execute() },
  "2_body": {
    async up(db) {
      await db.schema.alterTable("notes").addColumn("body", "text").execute();
      await db.insertInto("runs").values({ n: 1 }).execute();
    },
  },
};

const db = new Kysely({ dialect: new PostgresDialect({ pool: new Pool() }) });
new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest().then(({ error }) => {
  if (error) throw error;
  return db.destroy();
});
