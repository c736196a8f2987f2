"""The parts of the repair pass that concern no one operator. Those that do are rules in patterns/repair."""
