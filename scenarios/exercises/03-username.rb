require_relative "workshop" # worker, param, answer and migration

class User < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
migration do
  # add_index, add_foreign_key, add_check_constraint or execute goes here.
end

name = "ada#{(worker - 1) % param(:names)}"

if User.exists?(name: name)
  answer "refused"
else
  User.create!(name: name, made_by: worker)
  answer "accepted"
end

# ============================== FOR THE TEACHER ==============================
# @hint In the migration: add_index :users, :name, unique: true. Then rescue
#   ActiveRecord::RecordNotUnique around create!. A uniqueness validation is
#   only the look-up.
# @answer
# A unique constraint binds every writer. The second INSERT waits for the first
# to commit and then fails with 23505, which the form turns into an answer.

migration do
  add_index :users, :name, unique: true
end

name = "ada#{(worker - 1) % param(:names)}"

begin
  User.create!(name: name, made_by: worker)
  answer "accepted"
rescue ActiveRecord::RecordNotUnique
  answer "refused"
end
