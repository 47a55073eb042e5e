"""A coding agent in plain SimPy: tool calls, sub-agents, and a history that is compacted."""

import math

import simpy
from plain_simpy import Provider, arrive, counts_from, gaps_from, seconds_from

NEVER = {"at": math.inf, "to": 0, "summary": 0}


class Agent:
    """The main agent, or a type of sub-agent."""

    def __init__(self, provider, thread, prompt, output, rng):
        head, history = prompt
        self.provider, self.env, self.output, self.rng = provider, provider.env, output, rng
        self.head, self.head_tokens = head["name"], head["tokens"]
        self.adds, self.compact = history["adds"], history.get("compact", NEVER)
        self.turns = counts_from(thread["turns"], rng, least=1)
        self.think = seconds_from(thread["think"], rng)
        self.steps = counts_from(thread["tools"]["steps"], rng)
        self.gap = seconds_from(thread["tools"]["gap"], rng)
        self.result = counts_from(thread["tools"]["result"], rng)
        self.helpers = [
            (Agent(provider, helper, helper["prompt"], output, rng), helper)
            for helper in thread.get("subagents", {}).values()
        ]

    def converse(self):
        """Plays one conversation, and returns the tokens of its last reply."""
        env, talk = self.env, Conversation(self)
        for turn in range(self.turns()):
            if turn:
                yield env.timeout(self.think())
            yield from talk.call(self.adds)
            if started := self.start_helpers():
                replies = yield env.all_of(started)
                yield from talk.call(sum(replies.values()))
            for _ in range(self.steps()):
                yield env.timeout(self.gap())
                yield from talk.call(self.result())
        self.provider.forget(talk)
        return talk.reply

    def start_helpers(self):
        started = []
        for agent, helper in self.helpers:
            if self.rng.random() < helper["chance"]:
                started += [self.env.process(agent.converse()) for _ in range(helper["count"])]
        return started


class Conversation:
    def __init__(self, agent):
        self.agent = agent
        self.history = self.reply = 0

    def call(self, added):
        """Sends the history with so many more tokens, after a summary if one is due."""
        agent, compact = self.agent, self.agent.compact
        if self.history + added > compact["at"] and self.history > compact["to"]:
            yield self.send(compact["summary"])
            agent.provider.forget(self)
            self.history = compact["to"]
        self.history += added
        self.reply = agent.output()
        yield self.send(self.reply)
        self.history += self.reply

    def send(self, output):
        agent = self.agent
        seconds = agent.provider.call(agent.head, agent.head_tokens, self, self.history, output)
        return agent.env.timeout(seconds)


def coding_agent(scenario, rng):
    env = simpy.Environment()
    provider = Provider(env, scenario["latency"])
    traffic, output = scenario["traffic"], counts_from(scenario["output_tokens"], rng)
    agent = Agent(provider, traffic, scenario["prompt"], output, rng)
    gap = gaps_from(traffic["arrivals"], rng)
    env.process(arrive(env, gap, scenario["duration"], agent.converse))
    env.run()
    return provider.totals()
