package search

// maxBranches is how many branches may wait before the frontier stops growing.
const maxBranches = 5000

// frontier holds the branches that are yet to be tried, by cost.
type frontier struct {
	byCost [][]branch
	size   int
}

func (f *frontier) push(b branch, cost int) {
	for len(f.byCost) <= cost {
		f.byCost = append(f.byCost, nil)
	}
	f.byCost[cost] = append(f.byCost[cost], b)
	f.size++
}

// least is the cost of the cheapest branch. The frontier must not be empty.
func (f *frontier) least() int {
	cost := 0
	for len(f.byCost[cost]) == 0 {
		cost++
	}
	return cost
}

// pop takes the oldest branch with the lowest cost, so that the likely orders come
// first. That widens the frontier without end, so once it is full pop takes the
// most recent branch with the highest cost, which finishes a subtree and frees it.
func (f *frontier) pop() branch {
	f.size--
	if f.size < maxBranches {
		queue := &f.byCost[f.least()]
		b := (*queue)[0]
		(*queue)[0], *queue = branch{}, (*queue)[1:]
		return b
	}
	for len(f.byCost[len(f.byCost)-1]) == 0 {
		f.byCost = f.byCost[:len(f.byCost)-1]
	}
	stack := &f.byCost[len(f.byCost)-1]
	last := len(*stack) - 1
	b := (*stack)[last]
	(*stack)[last], *stack = branch{}, (*stack)[:last]
	return b
}
