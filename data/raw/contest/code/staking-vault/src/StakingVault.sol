// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IRewardToken {
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

/// @notice Stake ETH and earn a token reward that streams over seven days.
contract StakingVault {
    uint256 public constant DURATION = 7 days;

    address public immutable owner;
    IRewardToken public immutable rewardToken;
    uint256 public lockPeriod = 3 days;
    uint256 public totalStaked;
    uint256 public rewardRate;
    uint256 public periodFinish;
    uint256 public lastUpdate;
    uint256 public rewardPerShare;

    mapping(address => uint256) public staked;
    mapping(address => uint256) public lastDeposit;
    mapping(address => uint256) public paidPerShare;
    mapping(address => uint256) public rewards;

    event Staked(address indexed account, uint256 amount);
    event Withdrawn(address indexed account, uint256 amount);
    event StakeMoved(address indexed from, address indexed to, uint256 amount);
    event RewardAdded(uint256 amount);
    event RewardPaid(address indexed account, uint256 amount);

    modifier onlyOwner() {
        require(msg.sender == owner, "not owner");
        _;
    }

    modifier unlocked() {
        require(block.timestamp >= lastDeposit[msg.sender] + lockPeriod, "locked");
        _;
    }

    constructor(IRewardToken token) {
        owner = msg.sender;
        rewardToken = token;
    }

    function stakeFor(address account) external payable {
        require(account != address(0) && msg.value > 0, "bad deposit");
        _checkpoint(account);
        staked[account] += msg.value;
        totalStaked += msg.value;
        lastDeposit[account] = block.timestamp;
        emit Staked(account, msg.value);
    }

    function withdraw(uint256 amount) external unlocked {
        _checkpoint(msg.sender);
        staked[msg.sender] -= amount;
        totalStaked -= amount;
        emit Withdrawn(msg.sender, amount);
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
    }

    /// @notice Close the position and give up any unclaimed reward.
    function exit() external unlocked {
        _checkpoint(msg.sender);
        uint256 amount = staked[msg.sender];
        totalStaked -= amount;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
        staked[msg.sender] = 0;
        rewards[msg.sender] = 0;
        emit Withdrawn(msg.sender, amount);
    }

    function moveStake(address to, uint256 amount) external unlocked {
        require(to != address(0), "zero address");
        _checkpoint(msg.sender);
        staked[msg.sender] -= amount;
        staked[to] += amount;
        emit StakeMoved(msg.sender, to, amount);
    }

    function claim() external {
        _checkpoint(msg.sender);
        uint256 amount = rewards[msg.sender];
        rewards[msg.sender] = 0;
        emit RewardPaid(msg.sender, amount);
        require(rewardToken.transfer(msg.sender, amount), "transfer failed");
    }

    function addReward(uint256 amount) external onlyOwner {
        _accrue();
        rewardRate = amount / DURATION;
        lastUpdate = block.timestamp;
        periodFinish = block.timestamp + DURATION;
        emit RewardAdded(amount);
        require(rewardToken.transferFrom(msg.sender, address(this), amount), "transfer failed");
    }

    function setLockPeriod(uint256 period) external onlyOwner {
        require(period <= 14 days, "too long");
        lockPeriod = period;
    }

    function _accrue() private {
        uint256 until = block.timestamp < periodFinish ? block.timestamp : periodFinish;
        if (totalStaked > 0) {
            rewardPerShare += (until - lastUpdate) * rewardRate * 1e18 / totalStaked;
        }
        lastUpdate = until;
    }

    function _checkpoint(address account) private {
        _accrue();
        rewards[account] += staked[account] * (rewardPerShare - paidPerShare[account]) / 1e18;
        paidPerShare[account] = rewardPerShare;
    }
}
