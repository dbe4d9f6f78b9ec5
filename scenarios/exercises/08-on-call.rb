require_relative "workshop" # worker, param, answer and migration

class Doctor < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
me = worker + param(:skip)

left = Doctor.transaction do
  others = Doctor.where(on_call: true).where.not(id: me).exists?
  others && Doctor.where(id: me).update_all(on_call: false)
end
answer left ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint First in the transaction: Doctor.order(:id).lock.load. Or
#   transaction(isolation: :serializable), and outside it rescue
#   ActiveRecord::SerializationFailure and retry.
# @answer
# This is write skew: each changes a row that the other only read. REPEATABLE
# READ allows it. SERIALIZABLE fails one of the two with 40001, and the retry
# sees the new rota. Locking all the doctors in order of id works too.

me = worker + param(:skip)

begin
  left = Doctor.transaction(isolation: :serializable) do
    others = Doctor.where(on_call: true).where.not(id: me).exists?
    others && Doctor.where(id: me).update_all(on_call: false)
  end
rescue ActiveRecord::SerializationFailure
  retry
end
answer left ? "accepted" : "refused"
