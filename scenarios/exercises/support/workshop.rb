# Sets Active Record up as a Rails application would, for the exercises in this
# folder. racedemo runs one process for each request, on a scratch database.

# Run by hand, an exercise could reach a real database that DATABASE_URL names.
unless ENV["RACEDEMO_WORKER"] || ARGV == ["--migrate-scratch"]
  abort "Run this with: racedemo workshop grade #{$PROGRAM_NAME}"
end

require "logger"
require "active_record"

$stdout.sync = true
ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))
ActiveRecord::Base.connection.verify!

at_exit do
  next if $!.nil? || $!.is_a?(SystemExit)

  script = File.basename($PROGRAM_NAME)
  line = $!.backtrace.join("\n")[/#{Regexp.escape(script)}:\d+/]
  abort "#{line || script}: #{$!.class}: #{$!.message}"
end

class ApplicationRecord < ActiveRecord::Base
  self.abstract_class = true
end

# Which request this is, from 1.
def worker
  Integer(ENV.fetch("RACEDEMO_WORKER"))
end

# One of the exercise's params. The grader tries several values.
def param(name)
  value = ENV.fetch("RACEDEMO_PARAM_#{name.upcase}") { raise ArgumentError, "there is no param #{name}" }
  Integer(value, 10, exception: false) || Float(value, exception: false) || value
end

# What the user is told. No rollback takes it back.
def answer(text)
  puts "effect: #{text}"
end

# Changes the schema once, before any request starts.
def migration(&change)
  return if ENV["RACEDEMO_WORKER"]

  ActiveRecord::Migration.verbose = false
  ActiveRecord::Migration::Current.new.instance_eval(&change)
  exit
end
