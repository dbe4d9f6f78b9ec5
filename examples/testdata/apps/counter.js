// A node-postgres server. Its arguments: the size of its pool, and how long it takes to start.
const { setTimeout: sleep } = require('node:timers/promises');
const [max = 10, delay = 0] = process.argv.slice(2).map(Number);
const pool = new (require('pg').Pool)({ max });

// The three reads arrive in any order.
const authorize = () => Promise.all(['users', 'roles', 'flags'].map(async (table) => {
  await sleep(Math.random() * 3);
  return pool.query(`SELECT FROM ${table}`);
}));

const audited = (add) => async () => {
  await pool.query('UPDATE users SET seen = now()');
  await authorize();
  await pool.query('INSERT INTO audits VALUES (1)');
  await add();
  await pool.query('INSERT INTO audits VALUES (2)');
  await authorize();
};

const atomic = () => pool.query('UPDATE counter SET n = n + 1');
const routes = {
  '/bare': atomic,
  '/atomic': audited(atomic),
  '/naive': audited(async () => {
    const { rows: [{ n }] } = await pool.query('SELECT n FROM counter');
    await pool.query('UPDATE counter SET n = $1', [n + 1]);
  }),
  '/slow': async () => {
    for (let i = 0; i < 8; i++) {
      await pool.query(`INSERT INTO audits VALUES (${i})`);
      await sleep(5);
    }
    await atomic();
    await pool.query('SELECT count(*) FROM audits');
  },
};

pool.on('error', () => {});
const server = require('node:http').createServer((request, response) => routes[request.url]()
  .catch(() => { response.statusCode = 500; })
  .then(() => response.end()));
setTimeout(() => server.listen(process.env.PORT, '127.0.0.1'), delay);
