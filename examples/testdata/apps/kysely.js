// Migrates with Kysely, or with "unlocked" without its advisory lock.
// "init" only creates Kysely's own tables, as an earlier deploy would have.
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
const getMigrations = async () => (process.argv[2] === "init" ? {} : migrations);
new Migrator({ db, provider: { getMigrations } }).migrateToLatest().then(({ error }) => {
  if (error) throw error;
  return db.destroy();
});
