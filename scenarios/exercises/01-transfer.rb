require_relative "workshop" # worker, param, answer and migration

class Account < ApplicationRecord; end
class Payment < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
amount = param(:amount)

Account.update_counters(worker, balance: -amount)
Account.update_counters(0, balance: amount)
Payment.create!(payer: worker, amount: amount)
answer "accepted"

# ============================== FOR THE TEACHER ==============================
# @hint Put the three writes inside Account.transaction do ... end. Keep answer
#   "accepted" after it.
# @answer
# When a connection drops, PostgreSQL rolls its open transaction back. The
# answer comes after the transaction block, because until then the payment can
# still be undone.

amount = param(:amount)

Account.transaction do
  Account.update_counters(worker, balance: -amount)
  Account.update_counters(0, balance: amount)
  Payment.create!(payer: worker, amount: amount)
end
answer "accepted"
