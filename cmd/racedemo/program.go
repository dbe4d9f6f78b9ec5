package main

import (
	"github.com/spf13/cobra"

	"racedemo/internal/workers/program"
)

// programHelp ends the help of the commands that can race a program.
const programHelp = `

After --, name a command of your own, and each worker is one process of it. It
finds the scratch database in DATABASE_URL, PG* or DB_*, and its own number in
RACEDEMO_WORKER. A further -- gives a second command; workers take them in turn.
With --serve the commands are requests, to the address in $RACEDEMO_URL.`

// withProgram lets a command race the user's own program.
func (f *flags) withProgram() *flags {
	f.command.Use += " [-- COMMAND...]"
	f.command.Long += programHelp
	f.command.DisableFlagsInUseLine = true
	f.command.Flags().StringVar(&f.program.Serve, "serve", "", "start a web application with the shell `COMMAND`")
	f.command.Flags().StringVar(&f.program.Prepare, "prepare", "", "build the schema with the shell `COMMAND` before @setup")
	f.command.Flags().IntSliceVar(&f.program.OKExits, "ok-exit", nil, "count the exit statuses `N,M` as a refusal, not a failure")
	f.withAllow()
	vet := f.command.Args
	f.command.Args = func(command *cobra.Command, args []string) error { return vet(command, f.races(args)) }
	return f
}

func (f *flags) withAllow() *flags {
	f.command.Flags().StringArrayVar(&f.program.Allow, "allow", nil, "let programs also connect to `HOST:PORT` or a socket's\npath; all lifts the guard")
	return f
}

// races returns the arguments that name races, and takes the rest as commands.
func (f *flags) races(args []string) []string {
	dash := f.command.ArgsLenAtDash()
	if dash < 0 {
		return args
	}
	f.program.Commands = program.Split(args[dash:])
	return args[:dash]
}
