-- A Prisma request that joins a team with a limit on seats: quoted names, enums, OFFSET, and a read after each write.
-- @setup
CREATE TYPE "Role" AS ENUM ('OWNER', 'MEMBER');
CREATE TABLE "User" (id serial PRIMARY KEY, email text UNIQUE NOT NULL, "updatedAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE "Session" (id text PRIMARY KEY, "userId" int NOT NULL REFERENCES "User" ON DELETE CASCADE ON UPDATE CASCADE, expires timestamp(3) NOT NULL);
CREATE TABLE "Team" (id serial PRIMARY KEY, slug text UNIQUE NOT NULL, seats int NOT NULL, "updatedAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE "Invite" (id serial PRIMARY KEY, token text UNIQUE NOT NULL, "teamId" int NOT NULL REFERENCES "Team" ON UPDATE CASCADE);
CREATE TABLE "Member" (id serial PRIMARY KEY, "teamId" int NOT NULL REFERENCES "Team" ON UPDATE CASCADE, "userId" int NOT NULL REFERENCES "User" ON UPDATE CASCADE,
  role "Role" NOT NULL, "createdAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP, UNIQUE ("teamId", "userId"));
CREATE TABLE "Setting" (id serial PRIMARY KEY, "userId" int UNIQUE NOT NULL REFERENCES "User" ON UPDATE CASCADE, "teamId" int);
CREATE TABLE "Event" (id serial PRIMARY KEY, "userId" int NOT NULL REFERENCES "User" ON UPDATE CASCADE, data jsonb NOT NULL, "createdAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP);
INSERT INTO "User" (email) SELECT n || '@example.com' FROM generate_series(1, 8) n;
INSERT INTO "Session" SELECT 't' || n, n, now() + '1 day' FROM generate_series(1, 8) n;
INSERT INTO "Team" (slug, seats) VALUES ('acme', 3);
INSERT INTO "Invite" (token, "teamId") SELECT 't' || n, 1 FROM generate_series(1, 8) n;

-- @never the team has too many members
SELECT t.slug FROM "Team" t WHERE t.seats < (SELECT count(*) FROM "Member" m WHERE m."teamId" = t.id);

-- @expect safe
-- @session guest
\set token 't' || :worker
SELECT "public"."Session"."id", "public"."Session"."userId" AS me, "public"."Session"."expires" FROM "public"."Session" WHERE ("public"."Session"."id" = :'token' AND 1=1) LIMIT 1 OFFSET 0 \gset
SELECT "public"."User"."id", "public"."User"."email" FROM "public"."User" WHERE "public"."User"."id" IN (:me) OFFSET 0;
SELECT "public"."Invite"."id" AS invite, "public"."Invite"."teamId" AS team FROM "public"."Invite" WHERE ("public"."Invite"."token" = :'token' AND 1=1) LIMIT 1 OFFSET 0 \gset
SELECT "public"."Team"."id", "public"."Team"."slug", "public"."Team"."seats" FROM "public"."Team" WHERE "public"."Team"."id" IN (:team) OFFSET 0;
SELECT "public"."Member"."id" FROM "public"."Member" WHERE (("public"."Member"."teamId" = :team AND "public"."Member"."userId" = :me) AND 1=1) LIMIT 1 OFFSET 0;
BEGIN;
SELECT seats FROM "Team" WHERE id = :team FOR UPDATE \gset
SELECT COUNT(*) AS members FROM (SELECT "public"."Member"."id" FROM "public"."Member" WHERE "public"."Member"."teamId" = :team OFFSET 0) AS "sub" \gset
\if :members < :seats
  INSERT INTO "public"."Member" ("teamId", "userId", "role", "createdAt") VALUES (:team, :me, CAST('MEMBER'::text AS "public"."Role"), now()) RETURNING "public"."Member"."id" AS member \gset
  SELECT "public"."Member"."id", "public"."Member"."role"::text, "public"."Member"."createdAt" FROM "public"."Member" WHERE "public"."Member"."id" = :member LIMIT 1 OFFSET 0;
  UPDATE "public"."Team" SET "updatedAt" = now() WHERE ("public"."Team"."id" = :team AND 1=1) RETURNING "public"."Team"."id", "public"."Team"."slug";
  DELETE FROM "public"."Invite" WHERE ("public"."Invite"."id" IN (:invite) AND 1=1);
\endif
COMMIT;
INSERT INTO "public"."Setting" ("userId", "teamId") VALUES (:me, :team) ON CONFLICT ("userId") DO UPDATE SET "teamId" = :team WHERE ("public"."Setting"."userId" = :me AND 1=1) RETURNING "public"."Setting"."id";
BEGIN;
INSERT INTO "public"."Event" ("userId", "data", "createdAt") VALUES (:me, '{"kind": "join"}', now()) RETURNING "public"."Event"."id" AS event \gset
SELECT "public"."Event"."id", "public"."Event"."data" FROM "public"."Event" WHERE "public"."Event"."id" = :event LIMIT 1 OFFSET 0;
COMMIT;
UPDATE "public"."User" SET "updatedAt" = now() WHERE ("public"."User"."id" = :me AND 1=1) RETURNING "public"."User"."id";
SELECT "public"."Team"."id", "public"."Team"."slug" FROM "public"."Team" WHERE ("public"."Team"."id") IN (SELECT "t1"."teamId" FROM "public"."Member" AS "t1" WHERE ("t1"."userId" = :me AND "t1"."teamId" IS NOT NULL)) OFFSET 0;
SELECT "public"."Event"."id", "public"."Event"."data" FROM "public"."Event" WHERE "public"."Event"."userId" = :me ORDER BY "public"."Event"."id" DESC LIMIT 10 OFFSET 0;
SELECT "public"."User"."id", COALESCE("aggr"."n", 0) AS "events" FROM "public"."User" LEFT JOIN (SELECT "public"."Event"."userId", COUNT(*) AS "n" FROM "public"."Event" WHERE 1=1 GROUP BY "public"."Event"."userId") AS "aggr" ON ("public"."User"."id" = "aggr"."userId") WHERE "public"."User"."id" = :me LIMIT 1 OFFSET 0;
