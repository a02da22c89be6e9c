// Answers: what a response means, and whether its body can be read without filling k6's memory.
