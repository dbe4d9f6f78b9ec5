require_relative "workshop" # worker, param, answer and migration

class Card < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
price = param(:base) + param(:step) * worker

paid = Card.transaction do
  card = Card.find(1)
  card.balance >= price && card.update!(balance: card.balance - price)
end
answer paid ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint Read with Card.lock.find(1). Or add where("balance >= ?", price) to a
#   query that subtracts with update_all, and test the count that it returns.
# @answer
# The check is part of the write. A second UPDATE waits for the first, tests its
# WHERE again on the new balance, and changes no row if that is too low.
# update_all returns how many rows it changed.

price = param(:base) + param(:step) * worker

changed = Card.where(id: 1).where("balance >= ?", price)
              .update_all(["balance = balance - ?", price])
answer changed == 1 ? "accepted" : "refused"
