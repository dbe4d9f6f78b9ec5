require_relative "workshop" # worker, param, answer and migration

class Meeting < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
migration do
  # add_index, add_foreign_key, add_check_constraint or execute goes here.
end

room = 1 + worker % param(:rooms)
starts = 9 + param(:stagger) * (worker - 1)
ends = starts + 2

if Meeting.where(room: room).exists?(["starts < ? AND ends > ?", ends, starts])
  answer "refused"
else
  Meeting.create!(room: room, starts: starts, ends: ends, host: worker)
  answer "accepted"
end

# ============================== FOR THE TEACHER ==============================
# @hint With execute, add EXCLUDE USING gist (int4range(room, room, '[]') WITH
#   &&, int4range(starts, ends) WITH &&). Its error's cause is a
#   PG::ExclusionViolation. Two clashing inserts can also deadlock: rescue
#   ActiveRecord::Deadlocked and retry.
# @answer
# An exclusion constraint is UNIQUE with another test than equality. A range
# leaves out its upper end, so meetings may touch. With the btree_gist extension
# the first part can be "room WITH =". Two clashing inserts at the same instant
# can deadlock, hence the retry.

migration do
  execute <<~SQL
    ALTER TABLE meetings ADD EXCLUDE USING gist (
      int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&)
  SQL
end

room = 1 + worker % param(:rooms)
starts = 9 + param(:stagger) * (worker - 1)
ends = starts + 2

begin
  Meeting.create!(room: room, starts: starts, ends: ends, host: worker)
  answer "accepted"
rescue ActiveRecord::Deadlocked
  retry
rescue ActiveRecord::StatementInvalid => error
  raise unless error.cause.is_a?(PG::ExclusionViolation)

  answer "refused"
end
