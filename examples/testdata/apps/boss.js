// "add" installs pg-boss's schema and adds a job. Otherwise it takes one, with "unlocked" without the row lock.
const PgBoss = require('pg-boss');

const mode = process.argv[2];
const pool = new (require('pg').Pool)();
const executeSql = (sql, values) => pool.query(mode === 'unlocked' ? sql.replace('FOR UPDATE SKIP LOCKED', '') : sql, values);

async function main() {
  const boss = await new PgBoss({ db: { executeSql }, migrate: mode === 'add', supervise: false, schedule: false }).start();
  if (mode === 'add') {
    await boss.createQueue('mail');
    await boss.send('mail', {});
  } else {
    for (const job of await boss.fetch('mail')) {
      await pool.query('INSERT INTO done VALUES ($1)', [job.id]);
      await boss.complete('mail', job.id);
    }
  }
  await boss.stop({ graceful: false });
  await pool.end();
}
main();
