# Loads Active Record once, and forks for each request. See preload.go.
require "socket.so"

role, address, *argv = ARGV

if role == "request"
  server = UNIXSocket.new(address)
  [$stdout, $stderr].each { |stream| server.send_io(stream) }
  Marshal.dump([argv, ENV.to_h], server)
  exit!(server.read.getbyte(0) || 1)
end

require "socket"
require "logger"
require "active_record"
require "active_support/core_ext/string/inflections"
require "active_record/connection_adapters/postgresql_adapter"
ActiveRecord.eager_load!
# What a first query would load. Not every version has them all.
%w[
  Base Migration::Current StatementCache Associations::CollectionProxy ConnectionAdapters::SchemaCache
  ConnectionAdapters::PoolConfig ConnectionAdapters::LegacyPoolManager ConnectionAdapters::TransactionManager
].each { |name| "ActiveRecord::#{name}".safe_constantize }

def end_after(stream)
  Thread.new do
    stream.read
  ensure
    exit!(1)
  end
end

listener = UNIXServer.new(address)
end_after($stdin)
GC.start
puts "ready"
$stdout.flush
loop do
  client = listener.accept
  child = fork do
    GC.disable
    [$stdout, $stderr].each { |stream| stream.reopen(client.recv_io) }
    argv, variables = Marshal.load(client)
    ENV.replace(variables)
    $0 = argv.shift
    ARGV.replace(argv)
    end_after(client)
    at_exit do
      warn $!.full_message unless $!.nil? || $!.is_a?(SystemExit)
      [$stdout, $stderr].each(&:flush)
      client.write([$!.is_a?(SystemExit) ? $!.status : ($! ? 1 : 0)].pack("C"))
      exit!
    end
    load File.expand_path($0)
  end
  Process.detach(child)
  client.close
end
