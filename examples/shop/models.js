const { Sequelize, DataTypes: { BOOLEAN, DATE, INTEGER, TEXT, UUID } } = require('sequelize');

const sequelize = new Sequelize(process.env.DATABASE_URL, {
  logging: false,
  pool: { max: 10 },
  define: { underscored: true, timestamps: false },
});

const key = () => ({ type: TEXT, primaryKey: true });
const stamped = { timestamps: true };

module.exports = {
  sequelize,
  User: sequelize.define('user', { email: TEXT, balance: INTEGER }, stamped),
  Session: sequelize.define('session', { token: key(), userId: INTEGER, csrf: TEXT, seenAt: DATE }),
  Setting: sequelize.define('setting', { name: key(), value: TEXT }),
  Feature: sequelize.define('feature', { name: key(), enabled: BOOLEAN }),
  Role: sequelize.define('role', { userId: INTEGER, name: TEXT }),
  Ban: sequelize.define('ban', { userId: INTEGER, reason: TEXT }),
  Address: sequelize.define('address', { userId: INTEGER, city: TEXT }),
  Banner: sequelize.define('banner', { text: TEXT }),
  Product: sequelize.define('product', { name: TEXT, price: INTEGER, stock: INTEGER }, stamped),
  CartItem: sequelize.define('cart_item', { userId: INTEGER, productId: INTEGER, quantity: INTEGER }),
  GiftCard: sequelize.define('gift_card', { code: key(), amount: INTEGER, redeemedBy: INTEGER }),
  Payment: sequelize.define('payment', { userId: INTEGER, amount: INTEGER, reason: TEXT }, stamped),
  Order: sequelize.define('order', { userId: INTEGER, reference: TEXT, status: TEXT, total: INTEGER }, stamped),
  OrderItem: sequelize.define('order_item', { orderId: INTEGER, productId: INTEGER, quantity: INTEGER }),
  Review: sequelize.define('review', { orderId: INTEGER, stars: INTEGER }),
  AuditEvent: sequelize.define('audit_event', { requestId: UUID, userId: INTEGER, action: TEXT }, stamped),
};
