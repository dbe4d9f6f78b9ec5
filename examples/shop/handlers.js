// What each endpoint does. Every `fixed` below mends one race.
const { randomBytes } = require('node:crypto');
const { sequelize, CartItem, GiftCard, Order, OrderItem, Payment, Product, Review, Session, User } = require('./models');

const fixed = process.argv.includes('--fixed');

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const token = () => randomBytes(16).toString('hex');
const lockIfFixed = (transaction) => ({ transaction, lock: fixed && transaction.LOCK.NO_KEY_UPDATE });
const loadUser = (req, transaction) => User.findByPk(req.user.id, lockIfFixed(transaction));

async function pay(user, amount, reason, transaction) {
  await user.increment({ balance: amount }, { transaction });
  await Payment.create({ userId: user.id, amount, reason }, { transaction });
}

async function findOrder(req, options) {
  const order = await Order.findOne({ where: { id: req.params.id, userId: req.user.id }, ...options });
  if (!order) throw new Refusal(404, 'no such order');
  return order;
}

// No race.
async function login(req, res) {
  const session = await sequelize.transaction(async (transaction) => {
    const user = await User.findByPk(req.user.id, { transaction });
    return Session.create({ token: token(), userId: user.id, csrf: token(), seenAt: new Date() }, { transaction });
  });
  res.cookie('sid', session.token, { httpOnly: true });
  return { csrf: session.csrf };
}

// A duplicate: two requests both find no line for the product, and both add one.
const addToCart = (req) => sequelize.transaction(async (transaction) => {
  const user = await loadUser(req, transaction);
  const product = await Product.findByPk(req.body.product, { transaction });
  if (!product) throw new Refusal(404, 'no such product');
  const where = { userId: user.id, productId: product.id };
  const item = await CartItem.findOne({ where, transaction });
  if (item) await item.increment('quantity', { transaction });
  else await CartItem.create({ ...where, quantity: 1 }, { transaction });
});

// A lost update: the new balance is computed from one that may be out of date.
const topUp = (req) => sequelize.transaction(async (transaction) => {
  const amount = Number(req.body.amount);
  if (!(amount > 0 && amount <= req.settings.largest_top_up)) throw new Refusal(422, 'bad amount');
  const user = await loadUser(req, transaction);
  await user.update({ balance: user.balance + amount }, { transaction });
  await Payment.create({ userId: user.id, amount, reason: 'top-up' }, { transaction });
});

// A double spend: two requests both see the card unused.
const redeem = (req) => sequelize.transaction(async (transaction) => {
  const card = await GiftCard.findByPk(req.body.code, lockIfFixed(transaction));
  if (!card) throw new Refusal(404, 'no such gift card');
  if (card.redeemedBy) throw new Refusal(409, 'already redeemed');
  await card.update({ redeemedBy: req.user.id }, { transaction });
  await pay(req.user, card.amount, 'gift card', transaction);
});

// An oversell: two requests both see the last item in stock.
const checkout = (req) => sequelize.transaction(async (transaction) => {
  const user = await loadUser(req, transaction);
  const items = await CartItem.findAll({ where: { userId: user.id }, order: ['productId'], transaction });
  if (items.length === 0) throw new Refusal(409, 'the cart is empty');
  let total = 0;
  for (const item of items) {
    const product = await Product.findByPk(item.productId, lockIfFixed(transaction));
    if (product.stock < item.quantity) throw new Refusal(409, 'sold out');
    await product.decrement({ stock: item.quantity }, { transaction });
    total += product.price * item.quantity;
  }
  if (user.balance < total) throw new Refusal(402, 'the balance is too low');
  const order = await Order.create({ userId: user.id, reference: token(), status: 'paid', total }, { transaction });
  await OrderItem.bulkCreate(items.map(({ productId, quantity }) => ({ orderId: order.id, productId, quantity })), { transaction });
  await CartItem.destroy({ where: { userId: user.id }, transaction });
  await pay(user, -total, 'order', transaction);
  return { order: order.id };
});

// A deadlock: this locks the user and then the product, and checkout does the opposite.
// Checkout's fix, which locks the user first, mends it.
const cancel = (req) => sequelize.transaction(async (transaction) => {
  const order = await findOrder(req, { transaction, lock: transaction.LOCK.NO_KEY_UPDATE });
  if (order.status !== 'paid') throw new Refusal(409, 'already cancelled');
  await order.update({ status: 'cancelled' }, { transaction });
  await pay(req.user, order.total, 'refund', transaction);
  for (const item of await OrderItem.findAll({ where: { orderId: order.id }, order: ['productId'], transaction })) {
    await Product.increment({ stock: item.quantity }, { where: { id: item.productId }, transaction });
  }
});

// A 500: two requests both find no review, and the second insert breaks the unique index.
const review = (req) => sequelize.transaction(async (transaction) => {
  const order = await findOrder(req, lockIfFixed(transaction));
  if (await Review.findOne({ where: { orderId: order.id }, transaction })) throw new Refusal(409, 'already reviewed');
  await Review.create({ orderId: order.id, stars: req.body.stars }, { transaction });
});

module.exports = { Refusal, addToCart, cancel, checkout, login, redeem, review, topUp };
