# Runs each snippet on standard input, and prints the SQL that it sent and what it raised.
require "active_record"
require "json"

ActiveRecord::Base.establish_connection(adapter: "postgresql", database: ENV["PGDATABASE"])
class Product < ActiveRecord::Base; end

sent = []
ActiveSupport::Notifications.subscribe("sql.active_record") { |*, event| sent << event[:sql] unless event[:name] == "SCHEMA" }

def send_sql(sql) = Product.connection.execute(sql)
def add_index(*args, **options) = Product.connection.add_index(*args, **options)

all = JSON.parse($stdin.read).map do |snippet|
  id, ids, n, sku, rows, thrown = 1, [2, 1], 1, "taken", "unset", ""
  sent.clear
  begin
    eval(snippet)
  rescue StandardError => e
    thrown = "#{e.class.ancestors.grep(Class).join(" ")} #{e.message}"
  end
  "#{sent.join("; ")} rows=#{rows} thrown=#{thrown}"
end
puts JSON.generate(all)
