// A deposit in an interactive transaction. With "atomic" the database does the adding.
const { PrismaPg } = require('@prisma/adapter-pg');
const { PrismaClient } = require('@prisma/client');

const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: process.env.DATABASE_URL }) });
const where = { id: 1 };
prisma.$transaction(async ({ accounts }) => {
  const { balance } = await accounts.findUnique({ where });
  await accounts.update({ where, data: { balance: process.argv[2] === 'atomic' ? { increment: 1 } : balance + 1 } });
}, { maxWait: 60000, timeout: 60000 }).then(() => prisma.$disconnect());
