// "add" installs graphile-worker's schema and adds a job. Otherwise it works through the queue.
const { quickAddJob, runOnce, Logger } = require('graphile-worker');

const options = { connectionString: process.env.DATABASE_URL, logger: new Logger(() => () => {}) };
if (process.argv[2] === 'add') {
  quickAddJob(options, 'mail');
} else {
  runOnce(options, { mail: (_, helpers) => helpers.query('INSERT INTO done VALUES ($1)', [helpers.job.id]) });
}
