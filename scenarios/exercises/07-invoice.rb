require_relative "workshop" # worker, param, answer and migration

class Client < ApplicationRecord; end
class Invoice < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
migration do
  # add_index, add_foreign_key, add_check_constraint or execute goes here.
end

if Client.exists?(param(:billed))
  Invoice.create!(number: worker, client: param(:billed))
  answer "accepted"
else
  answer "refused"
end

# ============================== FOR THE TEACHER ==============================
# @hint In the migration: add_foreign_key :invoices, :clients, column: :client.
#   The client can still go between your check and create!, so rescue
#   ActiveRecord::InvalidForeignKey.
# @answer
# The foreign key's check locks the client, so whichever of the INSERT and the
# DELETE comes second waits, and then fails with 23503. ON DELETE CASCADE would
# keep the rule by destroying invoices.

migration do
  add_foreign_key :invoices, :clients, column: :client
end

begin
  Invoice.create!(number: worker, client: param(:billed))
  answer "accepted"
rescue ActiveRecord::InvalidForeignKey
  answer "refused"
end
