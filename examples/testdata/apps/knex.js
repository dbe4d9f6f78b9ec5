// Migrates with Knex. "init" only creates Knex's own tables, as an earlier deploy would have.
const knex = require("knex")({ client: "pg", connection: process.env.DATABASE_URL });

const migrations = {
  "1_notes": (db) => db.schema.createTable("notes", (table) => table.integer("id").primary()),
  async "2_body"(db) {
    await db.schema.alterTable("notes", (table) => table.text("body"));
    await db("runs").insert({ n: 1 });
  },
};

const migrationSource = {
  getMigrations: async () => (process.argv[2] === "init" ? [] : Object.keys(migrations)),
  getMigrationName: (name) => name,
  getMigration: async (name) => ({ up: migrations[name], down() {} }),
};

knex.migrate.latest({ migrationSource }).then(() => knex.destroy());
