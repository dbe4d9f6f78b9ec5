-- @strategy solution
-- The foreign key's check locks the client, so whichever of the INSERT and the
-- DELETE comes second waits, and then fails with 23503. ON DELETE CASCADE would
-- keep the rule by destroying invoices.
-- @setup
ALTER TABLE invoices ADD FOREIGN KEY (client) REFERENCES clients;

-- @session billing
-- @catch 23503
INSERT INTO invoices (number, client) VALUES (:worker, :billed);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
