const { Sequelize, DataTypes } = require('sequelize');

const sequelize = new Sequelize(process.env.DATABASE_URL, { logging: false });
const Tag = sequelize.define('tag', { name: DataTypes.TEXT }, { timestamps: false });
Tag.findOrCreate({ where: { name: 'tea' } }).then(() => sequelize.close());
