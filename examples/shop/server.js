// A small shop whose requests are as long as real ones. `--fixed` turns on the fixes for its races.
const { randomUUID } = require('node:crypto');
const path = require('node:path');
const express = require('express');
const { Address, AuditEvent, Ban, Banner, CartItem, Feature, Product, Role, Session, Setting, User } = require('./models');
const { Refusal, ...handlers } = require('./handlers');

async function bySession(req) {
  const token = /(?:^|; )sid=([^;]+)/.exec(req.get('cookie') ?? '')?.[1];
  const session = token && await Session.findByPk(token);
  if (!session) throw new Refusal(401, 'sign in first');
  if (session.csrf !== req.get('x-csrf-token')) throw new Refusal(403, 'bad CSRF token');
  await session.update({ seenAt: new Date() });
  return User.findByPk(session.userId);
}

async function byEmail(req) {
  const user = await User.findOne({ where: { email: String(req.body.email) } });
  if (!user) throw new Refusal(401, 'no such customer');
  return user;
}

async function authorize(req) {
  const where = { userId: req.user.id };
  const [settings, open, roles] = await Promise.all([Setting.findAll(), Feature.findByPk('shop_open'), Role.findAll({ where })]);
  if (!open.enabled || roles.length === 0 || await Ban.count({ where })) throw new Refusal(403, 'not allowed');
  req.settings = Object.fromEntries(settings.map((s) => [s.name, s.value]));
}

// What the page shows after every request.
async function summary(user) {
  const where = { userId: user.id };
  const [{ balance }, inCart, products] = await Promise.all([
    User.findByPk(user.id),
    CartItem.sum('quantity', { where }),
    Product.findAll({ attributes: ['name', 'price'], order: ['id'] }),
  ]);
  const address = await Address.findOne({ where });
  const banner = await Banner.findOne();
  const currency = await Setting.findByPk('currency');
  return { balance, currency: currency.value, inCart, products, city: address?.city, banner: banner?.text };
}

const endpoint = (handler, identify = bySession) => async (req, res) => {
  const requestId = randomUUID();
  const audit = (what) => AuditEvent.create({ requestId, userId: req.user.id, action: `${req.route.path} ${what}` });
  try {
    req.user = await identify(req);
    await authorize(req);
    await audit('started');
    const answer = await handler(req, res);
    await audit('done');
    res.json({ ...answer, ...await summary(req.user) });
  } catch (error) {
    if (!(error instanceof Refusal)) console.error(`${req.path}: ${error.message}`);
    res.status(error.status ?? 500).json({ error: error.message });
  }
};

express()
  .use(express.static(path.join(__dirname, 'public')), express.json(), express.urlencoded({ extended: false }))
  .post('/login', endpoint(handlers.login, byEmail))
  .post('/cart', endpoint(handlers.addToCart))
  .post('/top-up', endpoint(handlers.topUp))
  .post('/gift-card', endpoint(handlers.redeem))
  .post('/checkout', endpoint(handlers.checkout))
  .post('/orders/:id/review', endpoint(handlers.review))
  .post('/orders/:id/cancel', endpoint(handlers.cancel))
  .listen(process.env.PORT ?? 3000, '127.0.0.1');
