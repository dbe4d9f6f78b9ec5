from workshop import answer, migration, param, sqlstate, worker

from django.db import IntegrityError, OperationalError, migrations, models


class Meeting(models.Model):
    room = models.IntegerField()
    starts = models.IntegerField()
    ends = models.IntegerField()
    host = models.IntegerField(primary_key=True)  # only Django thinks so

    class Meta:
        db_table = "meetings"


# =========================== YOUR PART STARTS HERE ===========================
migration(
    # migrations.AddConstraint, AlterField or RunSQL goes here.
)

room = 1 + worker() % param("rooms")
starts = 9 + param("stagger") * (worker() - 1)
ends = starts + 2

if Meeting.objects.filter(room=room, starts__lt=ends, ends__gt=starts).exists():
    answer("refused")
else:
    Meeting.objects.create(
        room=room, starts=starts, ends=ends, host=worker()
    )
    answer("accepted")

# ============================== FOR THE TEACHER ==============================
# @hint With migrations.RunSQL, add EXCLUDE USING gist (int4range(room, room,
#   '[]') WITH &&, int4range(starts, ends) WITH &&). Its error is an
#   IntegrityError. Two clashing inserts can also deadlock: start again when
#   sqlstate(error) is "40P01".
# @answer
# An exclusion constraint is UNIQUE with another test than equality. A range
# leaves out its upper end, so meetings may touch. With the btree_gist extension
# the first part can be "room WITH =". Two clashing inserts at the same instant
# can deadlock, hence the retry.

migration(
    migrations.RunSQL("""
        ALTER TABLE meetings ADD EXCLUDE USING gist (
          int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&)
    """),
)

room = 1 + worker() % param("rooms")
starts = 9 + param("stagger") * (worker() - 1)
ends = starts + 2

while True:
    try:
        Meeting.objects.create(
            room=room, starts=starts, ends=ends, host=worker()
        )
        answer("accepted")
    except IntegrityError:
        answer("refused")
    except OperationalError as error:
        if sqlstate(error) != "40P01":
            raise
        continue
    break
