require_relative "workshop" # worker, param, answer and migration

class Course < ApplicationRecord; end
class Enrolment < ApplicationRecord; end

# =========================== YOUR PART STARTS HERE ===========================
course = 1 + worker % param(:courses)

enrolled = Enrolment.transaction do
  room = Enrolment.where(course: course).count < param(:places)
  room && Enrolment.create!(course: course, student: worker)
end
answer enrolled ? "accepted" : "refused"

# ============================== FOR THE TEACHER ==============================
# @hint First in the transaction: Course.lock.find(course). Count in the next
#   query, not in the same one.
# @answer
# A row that does not exist yet cannot be locked, so students queue on the
# course. The count is a query of its own: at READ COMMITTED it then sees
# whatever was committed during the wait.

course = 1 + worker % param(:courses)

enrolled = Enrolment.transaction do
  Course.lock.find(course)
  room = Enrolment.where(course: course).count < param(:places)
  room && Enrolment.create!(course: course, student: worker)
end
answer enrolled ? "accepted" : "refused"
