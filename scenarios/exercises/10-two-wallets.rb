require_relative "workshop" # worker, param, answer and migration

class Wallet < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
sender = 1 + (worker - 1) % param(:senders)
receiver = 3 - sender
amount = param(:amount)

paid = Wallet.transaction do
  wallet = Wallet.lock.find(sender)
  next false if wallet.balance < amount

  Wallet.update_counters(sender, balance: -amount)
  Wallet.update_counters(receiver, balance: amount)
  true
end
answer paid ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint Lock both wallets in one query: Wallet.where(id: [sender,
#   receiver]).order(:id).lock.load.
# @answer
# Every payment locks both wallets, lower id first, so no two can each hold what
# the other wants. Retrying after a deadlock is correct too, but by default each
# one stalls its requests for a second.

sender = 1 + (worker - 1) % param(:senders)
receiver = 3 - sender
amount = param(:amount)

paid = Wallet.transaction do
  both = Wallet.where(id: [sender, receiver]).order(:id).lock
  wallet = both.index_by(&:id)[sender]
  next false if wallet.balance < amount

  Wallet.update_counters(sender, balance: -amount)
  Wallet.update_counters(receiver, balance: amount)
  true
end
answer paid ? "accepted" : "refused"
