package main

import "github.com/spf13/cobra"

func liveCommands(*terminal) []*cobra.Command { return nil }
