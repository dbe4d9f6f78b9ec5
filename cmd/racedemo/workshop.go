package main

import "github.com/spf13/cobra"

func workshopCommands(*terminal) []*cobra.Command { return nil }
