require_relative "workshop" # worker, param, answer and migration

class Seat < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
wanted = 100 + worker % param(:choices)

Seat.where(passenger: worker).delete_all
moved = Seat.insert({ seat: wanted, passenger: worker }).any?
answer moved ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint Put both writes inside Seat.transaction, and raise
#   ActiveRecord::Rollback when the insert added no row.
# @answer
# The transaction covers the crash. Finding the seat taken raises nothing here,
# so nothing rolls back by itself: the code has to, or the DELETE is committed
# alone.

wanted = 100 + worker % param(:choices)

moved = Seat.transaction do
  Seat.where(passenger: worker).delete_all
  added = Seat.insert({ seat: wanted, passenger: worker })
  raise ActiveRecord::Rollback if added.empty?

  true
end
answer moved ? "accepted" : "refused"
