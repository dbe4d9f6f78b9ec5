require_relative "workshop" # worker, param, answer and migration

class Part < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
migration do
  # add_index, add_foreign_key, add_check_constraint or execute goes here.
end

part = Part.find(1)
if part.on_hand >= param(:take)
  part.update!(on_hand: part.on_hand - param(:take))
  answer "accepted"
else
  answer "refused"
end

# ============================== FOR THE TEACHER ==============================
# @hint In the migration: add_check_constraint :parts, "on_hand >= 0". Subtract
#   with update_counters, and rescue the ActiveRecord::StatementInvalid whose
#   cause is a PG::CheckViolation.
# @answer
# The CHECK stops both writers. It only sees the value being written, so the
# subtraction has to happen in SQL: a total worked out from an old read is
# wrong, yet not negative.

migration do
  add_check_constraint :parts, "on_hand >= 0"
end

begin
  Part.update_counters(1, on_hand: -param(:take))
  answer "accepted"
rescue ActiveRecord::StatementInvalid => error
  raise unless error.cause.is_a?(PG::CheckViolation)

  answer "refused"
end
