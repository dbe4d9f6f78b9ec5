require_relative "workshop" # worker, param, answer and migration

class Job < ApplicationRecord; end
class Payout < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
job = Job.where(state: "waiting").order(:id).first
if job
  job.update!(state: "running")
  Payout.create!(job: job.id, runner: worker)
  job.update!(state: "done")
end
answer job ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint Do it all in one Job.transaction, and pick the job with lock("FOR UPDATE
#   SKIP LOCKED").
# @answer
# The row lock is the claim. Unlike a stored 'running', it ends with the
# connection, so a killed runner's job is simply waiting again. SKIP LOCKED
# sends the other runners on to the next job.

job = nil
Job.transaction do
  job = Job.where(state: "waiting").order(:id)
           .lock("FOR UPDATE SKIP LOCKED").first
  if job
    Payout.create!(job: job.id, runner: worker)
    job.update!(state: "done")
  end
end
answer job ? "accepted" : "refused"
