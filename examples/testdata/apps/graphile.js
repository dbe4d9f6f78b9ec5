// "add" installs graphile-worker's schema and adds a job. Otherwise it works through
// the queue: once, or with "serve" for each request.
const { quickAddJob, runOnce, Logger } = require('graphile-worker');

const options = { connectionString: process.env.DATABASE_URL, logger: new Logger(() => () => {}), noHandleSignals: true };
const work = () => runOnce(options, { mail: (_, helpers) => helpers.query('INSERT INTO done VALUES ($1)', [helpers.job.id]) });
if (process.argv[2] === 'add') {
  quickAddJob(options, 'mail');
} else if (process.argv[2] === 'serve') {
  require('node:http').createServer((_, response) => work().then(() => response.end())).listen(process.env.PORT, '127.0.0.1');
} else {
  work();
}
